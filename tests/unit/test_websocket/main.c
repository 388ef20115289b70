/* WebSocket, from the handshake to rooms. */
#include "tests/unit/test_websocket/client.h"

int main(void)
{
	return run_handshake_tests() | run_frame_tests() | run_raw_tests() | run_json_tests() |
	       run_bad_json_tests() | run_shared_tests();
}
