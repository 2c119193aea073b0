fn main() -> std::process::ExitCode {
    mcpbench::cli::main()
}
