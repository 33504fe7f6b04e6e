#include "state.h"

struct gate gate;
struct process_state process;
struct site *_Atomic site_buckets[SITE_BUCKETS];
__thread struct thread_state self __attribute__((tls_model("initial-exec")));
