/* The text of a file, as people's editors save it. Results borrow their input. */
#pragma once

#include "base/bytes.h"
#include "base/error.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* Refuses UTF-16. The error calls the file "it". */
int saved_text_check(struct bytes text, struct error *error);
/* Cuts off a line that ends in LF, CRLF, CR or nothing. It comes without its end, a byte-order
 * mark, or blanks at either side. */
struct bytes saved_text_take_line(struct bytes *rest);
