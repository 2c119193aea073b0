//! The variables that Gemini CLI keeps from a server, as of 0.61.0.

use crate::pattern;

/// The variables of the current environment that Gemini CLI takes for secrets.
pub(crate) fn withheld() -> Vec<String> {
    let by_name = pattern!(
        "(?i-u)TOKEN|SECRET|PASSWORD|PASSWD|KEY|AUTH|CREDENTIAL|CREDS|PRIVATE|CERT\
         |^(?:(?:AZURE_)?CLIENT_ID|AZURE_TENANT_ID|DB_URI|CONNECTION_STRING|DATABASE_URL\
         |AWS_DEFAULT_REGION|SLACK_WEBHOOK_URL|TWILIO_ACCOUNT_SID|FIREBASE_PROJECT_ID\
         |GOOGLE_CLOUD_(?:PROJECT|ACCOUNT))$"
    );
    let by_value = pattern!(
        r"(?i-u)-----BEGIN (?:CERTIFICATE|\w+ PRIVATE KEY)|(?:https?|ftp|smtp)://(?u:[^:\s]+:[^@\s]+)@|(?:gh[pousr]|github_pat)_\w{36}|AIzaSy|AKIA[A-Z0-9]{16}|eyJ[\w-]*\.[\w-]*\.|[sr]k_(?:live|test)_|xox[abpr]-"
    );
    let variables =
        std::env::vars_os().filter_map(|(name, value)| Some((name.into_string().ok()?, value)));
    let withheld = variables.filter(|(name, value)| {
        let has_secret_name = by_name.is_match(name) && !name.starts_with("GIT_CONFIG_");
        !name.starts_with("GEMINI_CLI_")
            && (has_secret_name || by_value.is_match(&value.to_string_lossy()))
    });
    withheld.map(|(name, _)| name).collect()
}

/// Whether it drops this variable from an entry's `env`, as one that can make a runtime load code.
pub(crate) fn drops(name: &str) -> bool {
    pattern!(
        "(?i-u)^(?:NODE_(?:OPTIONS|CLI_FLAGS|PATH)|_FORCE_NODE_OPTIONS|ELECTRON_RUN_AS_NODE\
         |PYTHON(?:PATH|STARTUP)|RUBY(?:OPT|LIB)|PERL5(?:OPT|LIB|DB)|(?:BASH_)?ENV\
         |LD_(?:PRELOAD|AUDIT|DEBUG|PROFILE|LIBRARY_PATH)\
         |DYLD_(?:INSERT_LIBRARIES|FORCE_FLAT_NAMESPACE|(?:FALLBACK_)?(?:LIBRARY|FRAMEWORK)_PATH)\
         |JAVA_TOOL_OPTIONS|_JAVA_OPTIONS|CLASSPATH|DOTNET_STARTUP_HOOKS\
         |CORECLR_(?:PROFILER_PATH|ENABLE_PROFILING))$"
    )
    .is_match(name)
}
