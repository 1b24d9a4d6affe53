//! How most releases take arguments and return results. The module of a release that differs
//! defines its own macro of the same name.

/// Passes an array to a classical model.
macro_rules! lend {
    ($value:expr) => {
        &$value
    };
}

/// Unwraps a layer constructor's result.
macro_rules! made {
    ($value:expr) => {
        $value?
    };
}

/// Unwraps a network's prediction.
macro_rules! predicted {
    ($value:expr) => {
        $value?
    };
}

/// Gives a convolution its activation.
macro_rules! function_of {
    ($value:expr) => {
        activation($value)?
    };
}
