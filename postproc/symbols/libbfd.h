/* libbfd's header, which upstream refuses to compile unless PACKAGE is defined. */
#pragma once
#define PACKAGE "instprof"
#include <bfd.h>
