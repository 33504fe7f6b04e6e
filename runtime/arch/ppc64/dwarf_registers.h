/* The columns of POWER's unwind tables. x86_64/dwarf_registers.h explains the rest. */
#pragma once

#define DWARF_STACK_POINTER 1
#define DWARF_FRAME_POINTER 31
#define DWARF_LINK_REGISTER 65
#define DWARF_CALL_PUSHES 0
#define DWARF_ADDRESS_MASK UINTPTR_MAX
