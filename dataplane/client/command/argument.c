#include "client/command/argument.h"

#include <errno.h>
#include <getopt.h>

#include "base/units.h"

#define TIME_MAX_NS (NS_PER_S * 3600 * 240)

int argument_count(const char *option, uint64_t max, uint64_t *count, struct error *error)
{
	if (units_parse_count(optarg, count) || *count == 0 || *count > max)
		return error_set(error, -EINVAL, "--%s takes a number from 1 to %s, not '%s'",
				 option, units_count_text(max).text, optarg);
	return 0;
}

int argument_size(const char *option, uint64_t min, uint64_t max, uint64_t *bytes,
		  struct error *error)
{
	if (units_parse_size(optarg, bytes) || *bytes < min || *bytes > max)
		return error_set(error, -EINVAL, "--%s takes a size from %s to %s, not '%s'",
				 option, units_size_text(min).text, units_size_text(max).text,
				 optarg);
	return 0;
}

int argument_time(const char *option, uint64_t *ns, struct error *error)
{
	if (units_parse_time(optarg, ns) || *ns < NS_PER_US || *ns > TIME_MAX_NS)
		return error_set(error, -EINVAL,
				 "--%s takes a time from 1us to %s, such as 500ms, not '%s'",
				 option, units_time_text(TIME_MAX_NS).text, optarg);
	return 0;
}
