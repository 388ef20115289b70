/* Each prints a command's result for people. */
#pragma once

#include <jansson.h>

void show_status(json_t *status);
void show_mode(json_t *result);
void show_stats(json_t *stats);
void show_room(json_t *room);
void show_kick(json_t *session);
void show_publish(json_t *receipt);
void show_config(json_t *config);
void show_filter(json_t *filter);
void show_bans(json_t *result);
void show_token(json_t *result);
void show_trace(json_t *report);
void show_reload(json_t *result);
void show_drain(json_t *result);
void show_log(json_t *log);
void show_drift(const json_t *drift); /* a part of the status */
void show_upgrade(json_t *result);
void show_doctor(json_t *report);
void show_nic(json_t *result);
