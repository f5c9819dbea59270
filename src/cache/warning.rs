/// Receives non-fatal errors. It may be called from any thread.
pub type WarningHandler<'a> = &'a (dyn Fn(String) + Sync);
