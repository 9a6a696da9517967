/* The options that say where claims come from. */
#pragma once

#include "assay/claims.h"
#include "cli/command.h"

/* A child parser that takes FILE and --timeout. Its input is a struct claims_source. */
extern const struct argp claims_argp;
