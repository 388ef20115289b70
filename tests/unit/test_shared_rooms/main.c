#include "tests/unit/test_shared_rooms/groups.h"

int main(void)
{
	return run_core_tests() | run_codec_tests();
}
