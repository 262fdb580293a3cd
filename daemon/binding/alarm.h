/* Lets a built-in's kernel fail its job for what only the data shows. The job's steps still all
 * run, and jobs behind it may have begun, so the kernel must also leave a result that nobody can
 * take for a true one. On the loop's thread. */
#pragma once

#include "daemon/binding/plan.h"

/* Binds a uint that the kernel sets to raise the alarm. `message` lasts for ever. */
bool alarm_add(Plan *plan, const char *message, Binding *binding, Error *error);

/* After the job has ended: sets the error of the first alarm that was raised, unless there is an
 * error already. */
void alarms_check(const Plan *plan, Error *error);
