#include "cmd/console.h"

#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <utf8proc.h>

#include "io/file.h"

/* Besides the controls, those that break a line or change the direction of what follows. */
static bool is_hazard(utf8proc_int32_t code)
{
    return code < 0x20 || (code >= 0x7f && code < 0xa0) || (code >= 0x2028 && code <= 0x202e) ||
           (code >= 0x2066 && code <= 0x2069);
}

shown_char show_char(sw_str text)
{
    utf8proc_int32_t code = (unsigned char)text.data[0];
    if (code >= ' ' && code < 0x7f)
        return (shown_char){{text.data[0]}, 1, 1};

    const utf8proc_ssize_t size =
        utf8proc_iterate((const utf8proc_uint8_t *)text.data, (utf8proc_ssize_t)text.size, &code);
    shown_char shown = {.taken = size > 0 ? (size_t)size : 1};
    if (size > 0 && !is_hazard(code)) {
        memcpy(shown.text, text.data, shown.taken);
        shown.width = utf8proc_charwidth(code);
    } else if (size > 1 || code == 0x7f) { /* As JSON spells it, which leaves these raw. */
        shown.width = snprintf(shown.text, sizeof shown.text, "\\u%04X", (unsigned)code);
    } else if (code == '\n' || code == '\r' || code == '\t') {
        shown.width = snprintf(shown.text, sizeof shown.text, "\\%c",
                               code == '\n'   ? 'n'
                               : code == '\r' ? 'r'
                                              : 't');
    } else {
        shown.width = snprintf(shown.text, sizeof shown.text, "\\x%02X", (unsigned char)text.data[0]);
    }
    return shown;
}

static int put_escaped(FILE *to, sw_str text, bool keep_layout)
{
    int width = 0;
    while (text.size) {
        const shown_char shown = show_char(text);
        if (keep_layout && (text.data[0] == '\n' || text.data[0] == '\t'))
            fputc(text.data[0], to);
        else if (to)
            fputs(shown.text, to);
        width += shown.width;
        text = (sw_str){text.data + shown.taken, text.size - shown.taken};
    }
    return width;
}

void put_text(FILE *to, sw_str text)
{
    put_escaped(to, text, true);
}

int put_name(FILE *to, const char *name)
{
    return put_escaped(to, sw_str_of(name), false);
}

void say(const char *format, ...)
{
    char text[2 * SW_MESSAGE_BYTES];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);

    flockfile(stderr);
    if (terminal_width(STDERR_FILENO))
        fputs("\r\033[K", stderr);
    fputs("spillway: ", stderr);
    put_text(stderr, sw_str_of(text));
    fputc('\n', stderr);
    fflush(stderr);
    funlockfile(stderr);
}

sw_status flush_results(sw_ctx *ctx)
{
    if (fflush(stdout) == 0 && !ferror(stdout))
        return SW_OK;
    if (errno == EPIPE)
        return sw_fail(ctx, SW_CANCELLED, "standard output was closed by its reader");
    return sw_fail_errno(ctx, errno, "write", "standard output");
}

int terminal_width(int fd)
{
    struct winsize size;
    if (ioctl(fd, TIOCGWINSZ, &size) != 0)
        return 0;
    return size.ws_col ? size.ws_col : 80;
}

short_text size_text(uint64_t bytes)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    const int unit = bytes ? (sw_bit_width(bytes) - 1) / 10 : 0;
    const double amount = (double)bytes / (double)((uint64_t)1 << 10 * unit);
    short_text out;
    snprintf(out.text, sizeof out.text, "%.*f %s", unit && amount < 100, amount, units[unit]);
    return out;
}

short_text count_text(uint64_t count)
{
    char digits[24];
    const int size = snprintf(digits, sizeof digits, "%" PRIu64, count);
    short_text out = {""};
    for (int from = 0, to = 0; from < size; from++) {
        if (from && (size - from) % 3 == 0)
            out.text[to++] = ',';
        out.text[to++] = digits[from];
    }
    return out;
}

short_text time_text(double seconds)
{
    short_text out;
    const int whole = (int)SW_MIN(seconds, 1e9);
    if (whole < 60)
        snprintf(out.text, sizeof out.text, "%.*f s", whole < 1 ? 3 : 1, seconds);
    else if (whole < 3600)
        snprintf(out.text, sizeof out.text, "%d min %d s", whole / 60, whole % 60);
    else
        snprintf(out.text, sizeof out.text, "%d h %d min", whole / 3600, whole / 60 % 60);
    return out;
}
