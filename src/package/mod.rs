//! What an author publishes: packages, bundles and registry entries.
