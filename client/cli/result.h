/* What a job has given, for people or as JSON. */
#pragma once

#include "client/cli/outputs.h"

/* Sends the session's request, writes the outputs that have files, and prints the rest. */
bool result_fetch_and_show(Session *session, const char *method, Destinations *destinations);

void result_print_warnings(const Object *result);

/* It may fetch the numbers, and so set the session's error. */
void result_print_value(Session *session, const Object *value);
