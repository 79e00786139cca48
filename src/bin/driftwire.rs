fn main() -> std::process::ExitCode {
    driftwire::cli::main()
}
