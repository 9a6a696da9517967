/* A function's name, made short enough for a terminal or a label. */
#pragma once

#include <stddef.h>

/* A new string, from printable text. A C++ name loses its return type, template arguments and
 * parameters: "void grid::Solver<double>::step(int) const" is "grid::Solver::step". What is still
 * wider than `cells` loses its start. */
char *function_name_brief(const char *name, size_t cells);
