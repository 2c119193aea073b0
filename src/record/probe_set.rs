//! The unit in which probes are planned: a rule needs sets, and each scenario sends one.

macro_rules! probe_sets {
    (
        without_calls { $($plain:ident = $plain_id:literal,)* }
        with_calls { $($calling:ident = $calling_id:literal,)* }
    ) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum ProbeSet {
            $($plain,)*
            $($calling,)*
        }

        impl ProbeSet {
            /// The name under which the record and the trace know the set and its scenario.
            pub const fn id(self) -> &'static str {
                match self {
                    $(Self::$plain => $plain_id,)*
                    $(Self::$calling => $calling_id,)*
                }
            }

            /// Whether the set exists to run the server's handlers, and so falls under `--calls`.
            pub const fn makes_calls(self) -> bool {
                matches!(self, $(Self::$calling)|*)
            }
        }
    };
}

probe_sets! {
    without_calls {
        Exit = "exit",
        Ping = "ping",
        Lists = "lists",
        SetLogLevel = "set-log-level",
        GetStream = "get-stream",
        BesideStream = "beside-stream",
        Relist = "relist",
        Completion = "completion",
        OddIds = "odd-ids",
        Spellings = "spellings",
        RealText = "real-text",
        LargeRequests = "large-requests",
        SecondClient = "second-client",
        LogLevels = "log-levels",
        Resumption = "resumption",
        BogusCursor = "bogus-cursor",
        UnknownVersion = "unknown-version",
        RequestMeta = "request-meta",
        Subscription = "subscription",
        ResourceSubscription = "resource-subscription",
        BadLogLevel = "bad-log-level",
        StreamEnd = "stream-end",
        ForeignOrigin = "foreign-origin",
        Cors = "cors",
        HeaderSpellings = "header-spellings",
        VersionHeader = "version-header",
        MirroredHeaders = "mirrored-headers",
        OddCompletions = "odd-completions",
        UndeclaredLists = "undeclared-lists",
        UnknownMethod = "unknown-method",
        UnknownNotification = "unknown-notification",
        CancelUnknown = "cancel-unknown",
        Batch = "batch",
        BadInput = "bad-input",
        HttpSessions = "http-sessions",
        ClaimedRevision = "claimed-revision",
        Negotiation = "negotiation",
        Stateless = "stateless",
        CapableClient = "capable-client",
        Tasks = "tasks",
        Ladder = "ladder",
        HostRedirects = "host-redirects",
        ForwardedHeaders = "forwarded-headers",
        Refreshing = "refreshing",
        Idle = "idle",
        Idling = "idling",
        AsHost = "as-host",
        Askable = "askable",
        ReopenedStream = "reopened-stream",
        NewSockets = "new-sockets",
    }
    with_calls {
        Meanwhile = "meanwhile",
        ResourceReads = "resource-reads",
        TemplateReads = "template-reads",
        Prompts = "prompts",
        PromptArguments = "prompt-arguments",
        Script = "script",
        ToolCalls = "tool-calls",
        OtherEraCalls = "other-era-calls",
        TestSteps = "test-steps",
        BadArguments = "bad-arguments",
        AbsentNames = "absent-names",
        LoggedCalls = "logged-calls",
        OptionalArguments = "optional-arguments",
        Overlap = "overlap",
        CancelInFlight = "cancel-in-flight",
        Pages = "pages",
        HostArguments = "host-arguments",
        AppResources = "app-resources",
        CapableCalls = "capable-calls",
        Bystander = "bystander",
        GeneratedCalls = "generated-calls",
        ReadOnlyWrites = "read-only-writes",
        BackendFaults = "backend-faults",
    }
}
