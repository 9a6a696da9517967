/* Rust's symbols, made readable. */
#pragma once

/* A new string, or NULL unless it is a well-formed symbol of Rust's, in either of its two schemes.
 * The name lacks the hash and the arguments that tell the instances of a generic function apart,
 * so that it is the same in every build. */
char *rust_name_demangle(const char *symbol);
