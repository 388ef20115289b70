#include "tests/unit/test_filter/gate.h"

int main(void)
{
	return run_frame_cases() | run_port_cases() | run_session_cases();
}
