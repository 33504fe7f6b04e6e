/* Offsets in what remote_call.c lays on a thread's stack for call_stub.S. */
#pragma once

#define CALL_FUNCTION 0
#define CALL_ARGUMENTS 8
#define CALL_FIND_ERRNO 24
#define CALL_HAS_XSAVE 32
#define CALL_ALL_SIGNALS 40
#define CALL_OLD_SIGNALS 48
#define CALL_RESULT 56
#define CALL_HAS_RETURNED 64
#define CALL_REGISTERS 72

/* The stub sends it to itself when it is done, which stops the thread for us. Should we have died,
 * it is ignored by default, and programs that catch it expect it to come for no reason. */
#define DONE_SIGNAL 23 /* SIGURG */

#define RED_ZONE_BYTES 128
