// Ink as published. Required from a test, this file is loaded by Node itself, so none of Vite's swaps apply.
module.exports = import("ink");
