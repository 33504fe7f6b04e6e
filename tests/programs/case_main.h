/* Included ahead of a case, so that host.c can call it. */
#pragma once

#define main case_main
#ifdef __cplusplus
extern "C" int case_main();
#endif
