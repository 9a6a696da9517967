/* The sizes of OpenCL's and CUDA's scalar and vector types. */
#pragma once

enum bank_language { BANK_OPENCL, BANK_CUDA };

/* "float", "uchar4", "unsigned int", "__half2". 0 if unknown. A vector of three takes the room of
 * four in OpenCL, and of three in CUDA. */
unsigned bank_type_bytes(const char *name, enum bank_language language);

/* OpenCL's name for an integer type in any spelling: "ulong" for "const unsigned long long". NULL
 * for any other type. */
const char *bank_type_integer(const char *name);
