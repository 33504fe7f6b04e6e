instprof-cc(1)

# NAME

instprof-cc, instprof-c++ - compile programs that record their own profile

# SYNOPSIS

*instprof-cc* [*--instprof-*_OPTION_...] [[*ccache*] _COMPILER_] _ARGUMENT_...

*instprof-c++* [*--instprof-*_OPTION_...] [[*ccache*] _COMPILER_] _ARGUMENT_...

# DESCRIPTION

These run gcc or clang with the given arguments. To a compile they add probes,
*-g*, *-DINSTPROF* and the folder of _instprof.h_. To a link they add the
runtime and a build id. The program then writes a profile whenever it runs, for
*instprof-report*(1) to read.

An executable holds the runtime, and needs nothing of instprof where it runs. A
shared library needs _libinstprof.so_.

Queries such as *--version*, and the trial compilations of Autoconf, CMake and
Meson, get neither probes nor the runtime.

If the first argument names a compiler, that one is used. This is how CMake
calls a launcher.

# OPTIONS

*--instprof-probes=*_KIND_
	*source* probes every function as written, except in the headers of the
	compiler, libc and the C++ library. It is the default with gcc.

	*optimized* probes the functions that are left after inlining, which costs
	less and gives truer times. It is the default with clang. gcc has it only on
	x86-64; elsewhere the wrapper warns and uses source probes.

	*none* adds no probes. Zones from _instprof.h_ still record.

*--instprof-exclude=*_PATTERN_
	Leave out the functions whose whole name matches the glob pattern. Their
	time goes to their callers.

*--instprof-exclude-path=*_DIR_
	Leave out the functions defined in or under _DIR_.

*--instprof-include-path=*_DIR_
	Leave out every function that is not defined under one of these.

*--instprof-filter=*_FILE_
	Read such rules from a file, one a line: *exclude*, *exclude-path* or
	*include-path*, and a pattern.

*--instprof-runtime=*_DIR_
	Link the runtime in _DIR_, which was built for the compiler's target.

*--instprof-verbose*
	Print the real command on standard error.

*--instprof-help*, *--instprof-version*
	Describe the wrapper. *--help* and *--version* describe the real compiler.

Filters are options of the compile. The object carries them, and they apply to
the whole program or library that it is linked into.

# ENVIRONMENT

*INSTPROF\_CC*, *INSTPROF\_CXX*
	The real compilers, such as *clang*, *mpicc* or *ccache gcc*. The defaults
	are *cc* and *c++*.

*INSTPROF\_CFLAGS*
	Options from the list above. The command line's come after them.

# FILES

_$XDG\_CACHE\_HOME/instprof/_, by default _~/.cache/instprof/_
	What the wrappers have learnt about each compiler. It may be deleted.

# EXIT STATUS

That of the real compiler. The wrapper's own failures give 1, and a wrong
*--instprof-* option gives 2.

# EXAMPLES

```
instprof-cc -O2 prog.c -o prog && ./prog && instprof report

make clean && make CC=instprof-cc CXX=instprof-c++

CC=instprof-cc CXX=instprof-c++ cmake -B build-profile
```

# SEE ALSO

*instprof*(1), *instprof-check*(1), *instprof-record*(1)
