/* A document's call paths, in the formats of other profilers: see docs/call-paths.md. */
#pragma once

#include "render/render.h"

render_writer folded_render;
render_writer pprof_render;
render_writer speedscope_render;

bool folded_is_ours(const char *content, size_t size_bytes);
bool pprof_is_ours(const char *content, size_t size_bytes);
bool speedscope_is_ours(const char *content, size_t size_bytes);
