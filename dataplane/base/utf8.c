#include "base/utf8.h"

static size_t length_from_lead(uint8_t lead)
{
	if (lead < 0xc0)
		return 0;
	if (lead < 0xe0)
		return 2;
	if (lead < 0xf0)
		return 3;
	return lead < 0xf8 ? 4 : 0;
}

size_t utf8_decode(struct bytes text, uint32_t *character)
{
	static const uint32_t smallest[] = { [2] = 0x80, [3] = 0x800, [4] = 0x10000 };
	uint32_t value = text.data[0];
	size_t len = length_from_lead(text.data[0]);

	*character = value;
	if (value < 0x80)
		return 1;
	if (len == 0 || len > text.len)
		return 0;
	value &= 0x7fU >> len;
	for (size_t i = 1; i < len; i++) {
		if ((text.data[i] & 0xc0) != 0x80)
			return 0;
		value = value << 6 | (text.data[i] & 0x3f);
	}
	if (value < smallest[len] || value > 0x10ffff || (value >= 0xd800 && value <= 0xdfff))
		return 0;
	*character = value;
	return len;
}
