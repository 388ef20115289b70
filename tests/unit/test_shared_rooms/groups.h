/* Shared rooms, on a fake link. Those of WebSocket and libyodel are with their own tests. */
#pragma once

int run_core_tests(void);
int run_codec_tests(void);
