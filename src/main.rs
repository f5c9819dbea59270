fn main() -> std::process::ExitCode {
    tcstore::main()
}
