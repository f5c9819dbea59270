/// An error with an exit code class and an optional remedy.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct Diagnostic {
    message: String,
    /// A suggested remedy, which is printed after the error's causes.
    pub hint: Option<String>,
    /// True for invalid usage or input (exit code 2), false for a failed operation (exit code 1).
    pub is_input: bool,
}

impl Diagnostic {
    /// Creates an error for invalid usage or input (exit code 2).
    pub fn input(message: impl ToString) -> Self {
        Self { is_input: true, ..Self::failure(message) }
    }

    /// Creates an error for a failed operation (exit code 1).
    pub fn failure(message: impl ToString) -> Self {
        Self { message: message.to_string(), hint: None, is_input: false }
    }

    /// Sets the suggested remedy, replacing any previous one.
    pub fn hint(self, hint: impl ToString) -> Self {
        Self { hint: Some(hint.to_string()), ..self }
    }
}
