/* The names of Linux's system calls on this architecture. */
#pragma once

/* NULL for a number that the kernel's headers lacked when hwassay was built. */
const char *system_call_name(int number);
