/* Forced into a compile by a wrapper that ccache runs. ccache cannot see the variables that steer
 * the wrapper, so it would reuse objects made with other options. Naming __TIME__ here makes it
 * hash the preprocessor's output each time, and that output holds a digest of the options. */
#ifndef __ASSEMBLER__
#pragma GCC system_header
__asm__("/* " INSTPROF_OPTIONS_DIGEST " */");
#endif
