fn main() -> std::process::ExitCode {
    driftwire::lambda::reader()
}
