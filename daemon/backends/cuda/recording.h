/* Calls that wait for the whole context, as loading a module and unpinning memory may, spoil a
 * graph that another thread is recording, and can fail for it themselves. These keep the two apart.
 * Any thread may call them. */
#pragma once

#include <stdbool.h>

/* Around such calls. It waits for a recording under way, which runs no kernel. */
void cuda_forbid_recording(void);
void cuda_allow_recording(void);

/* Never waits, since such a call may last as long as a kernel. If true, call the second. */
bool cuda_try_to_begin_recording(void);
void cuda_end_recording(void);
