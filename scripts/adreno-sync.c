// Preloaded by scripts/adreno. Mesa's no-op kernel shim advertises timeline sync objects but never writes their
// value, so vkGetSemaphoreCounterValue returns uninitialised memory. Without that capability, Mesa implements
// timeline semaphores in user space.

#include <dlfcn.h>
#include <stdint.h>

#define DRM_CAP_SYNCOBJ_TIMELINE 0x14

int drmGetCap(int fd, uint64_t capability, uint64_t *value) {
  if (capability == DRM_CAP_SYNCOBJ_TIMELINE) {
    *value = 0;
    return 0;
  }
  // The driver is loaded with RTLD_LOCAL, so RTLD_NEXT would not find its libdrm.
  void *libdrm = dlopen("libdrm.so.2", RTLD_LAZY);
  int (*get_capability)(int, uint64_t, uint64_t *) = dlsym(libdrm, "drmGetCap");
  return get_capability(fd, capability, value);
}
