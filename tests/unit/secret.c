#include "base/secret.h"
#include "unit.h"

static const char *const shapes[][2] = {
    {"https://a/b?sv=1&sig=abc%2B&se=2", "https://a/b?sv=1&sig=" SECRET_MASK "&se=2"},
    {"Authorization: Token abc\nAccept: x", "Authorization: " SECRET_MASK "\nAccept: x"},
    {"sent Bearer abc123def456 twice", "sent Bearer " SECRET_MASK " twice"},
    {"Basic YW5uOmhvcnNl", "Basic " SECRET_MASK},
    {"{\"access_token\": \"a b\", \"n\": 1}", "{\"access_token\": \"" SECRET_MASK "\", \"n\": 1}"},
    {"Server=s;Pwd={a;b};", "Server=s;Pwd={" SECRET_MASK "};"},
    {"postgresql://ann:horse@host:5432/db", "postgresql://ann:" SECRET_MASK "@host:5432/db"},
    {"Basic T-shirts, Bearer securities, password: required, ?code=US"},
    {"{\"password\": \"\", \"pwd\": null} at http://host:80/a@b sig="},
};

UNIT_TEST(credentials_are_known_by_their_shape) {
    for (size_t i = 0; i < ARRAY_LENGTH(shapes); i++) {
        g_autofree char *masked = secret_mask(shapes[i][0]);
        g_autofree char *as_data = secret_mask_remembered(shapes[i][0]);
        g_assert_cmpstr(masked, ==, shapes[i][1] ? shapes[i][1] : shapes[i][0]);
        g_assert_cmpstr(as_data, ==, shapes[i][0]);
    }
}

UNIT_TEST(remembered_secrets_are_found_escaped_and_overlapping) {
    secret_remember("x y\"z");
    secret_remember("one-two");
    secret_remember("two-three");
    g_autofree char *masked = secret_mask("x%20y%22z, x y\\\"z, one-two-three!");
    g_assert_cmpstr(masked, ==, SECRET_MASK ", " SECRET_MASK ", " SECRET_MASK "!");
    secret_forget_all();
}
