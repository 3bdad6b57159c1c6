// Runs the modules of a script that imports or exports. src/script/modules generates their code.

type ModuleNamespace = Record<string, unknown>;

/**
 * A module's code. Up to its first `yield` it only passes a getter for each export to `defineExports`, so that the
 * functions of a module in a cycle can be called before its body has run.
 */
type ModuleCode = (
  defineExports: (getters: Record<string, () => unknown>) => void,
  importRequest: (requestIndex: number) => Promise<ModuleNamespace>,
  requestedNamespaces: ModuleNamespace[],
) => Generator | AsyncGenerator;

/** `LinkedModule` of src/script/modules/link.rs. `bind` takes the arguments with which a script is started. */
type ModuleDefinition = {
  key: string;
  bind(...args: unknown[]): ModuleCode;
  requests: number[];
  dependencies: number[];
};

type ModuleInstance = {
  namespace: ModuleNamespace;
  dependencies: ModuleInstance[];
  generator?: Generator | AsyncGenerator;
  hasStarted?: boolean;
  /** Present if the module, or one that it depends on, has a top-level `await`. */
  completion?: Promise<unknown>;
  failure?: { error: unknown };
};

/** By key. All the scripts of a sandbox that import a file get the same instance. */
const sharedModules = new Map<string, ModuleInstance>();

/** Runs the dependencies of `instance` and then its body, unless that has begun. */
function evaluateModule(instance: ModuleInstance): Promise<unknown> | undefined {
  if (instance.failure) throw instance.failure.error;
  if (instance.hasStarted) return instance.completion;
  instance.hasStarted = true;
  const runBody = (): Promise<unknown> | undefined => {
    const result = instance.generator!.next();
    return result instanceof Promise ? result : undefined;
  };
  try {
    const pending = instance.dependencies.map(evaluateModule).filter((completion) => completion !== undefined);
    instance.completion = pending.length > 0 ? Promise.all(pending).then(runBody) : runBody();
  } catch (error) {
    instance.failure = { error };
    throw error;
  }
  return instance.completion;
}

async function importModule(instance: ModuleInstance): Promise<ModuleNamespace> {
  // The importing module finishes its own synchronous code first.
  await Promise.resolve();
  await evaluateModule(instance);
  return instance.namespace;
}

/** Creates a new instance of the module `index`, and one of each module that it requests and that has none. */
function instantiateModule(definitions: ModuleDefinition[], index: number, args: unknown[]): ModuleInstance {
  const { key, bind, requests, dependencies } = definitions[index];
  const instance: ModuleInstance = { namespace: Object.create(null), dependencies: [] };
  if (!sharedModules.has(key)) sharedModules.set(key, instance);
  const getInstance = (otherIndex: number): ModuleInstance =>
    sharedModules.get(definitions[otherIndex].key) ?? instantiateModule(definitions, otherIndex, args);
  const requested = requests.map(getInstance);
  instance.dependencies = dependencies.map(getInstance);
  const defineExports = (getters: Record<string, () => unknown>): void => {
    for (const [name, get] of Object.entries(getters))
      Object.defineProperty(instance.namespace, name, { get, enumerable: true });
    Object.freeze(instance.namespace);
  };
  const namespaces = requested.map(({ namespace }) => namespace);
  instance.generator = bind(...args)(
    defineExports,
    (requestIndex) => importModule(requested[requestIndex]),
    namespaces,
  );
  void instance.generator.next();
  return instance;
}

Object.assign(native, {
  /** Returns the function that starts an instance of a script. A mod's exports are copied to its `exports` argument. */
  link:
    (definitions: ModuleDefinition[], isMod: boolean) =>
    (...args: object[]): unknown => {
      const entry = instantiateModule(definitions, 0, args);
      const copyExports = (): void => {
        if (isMod) Object.assign(args[1], entry.namespace);
      };
      const completion = evaluateModule(entry);
      return completion ? completion.then(copyExports) : copyExports();
    },
});
