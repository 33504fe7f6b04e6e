/* Stands before libstdc++'s own under clang's source probes. Those take the address of members that
 * are always inlined, which libstdc++ declares to be in its library although they are not. With the
 * declarations off, the compiler emits them. */
#include_next <bits/c++config.h>

#undef _GLIBCXX_EXTERN_TEMPLATE
#define _GLIBCXX_EXTERN_TEMPLATE 0
