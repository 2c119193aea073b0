//! Packages, bundles, registry entries and directories.
