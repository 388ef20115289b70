/* Prints for people what yodelctl has found out about this host by itself. */
#pragma once

#include <jansson.h>

void show_doctor(json_t *report);
void show_nic_list(json_t *list);
