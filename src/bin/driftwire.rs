/// Threads free what others have allocated, which costs the system's allocator a quarter of a replay.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    driftwire::cli::main()
}
