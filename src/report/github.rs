//! Workflow commands for GitHub Actions.
