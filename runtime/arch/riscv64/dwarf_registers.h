/* The columns of RISC-V's unwind tables. x86_64/dwarf_registers.h explains the rest. */
#pragma once

#define DWARF_STACK_POINTER 2
#define DWARF_FRAME_POINTER 8
#define DWARF_LINK_REGISTER 1
#define DWARF_CALL_PUSHES 0
#define DWARF_ADDRESS_MASK UINTPTR_MAX
