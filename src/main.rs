//! The `baize` executable.

fn main() -> std::process::ExitCode {
    baize::cli::main()
}
