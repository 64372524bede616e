/* What only AWS's own hosts would show. No request is made. The signatures are the examples in
 * "Signature Calculations for the Authorization Header", of S3's API reference. */
#include "cloud/aws_configuration.h"
#include "cloud/aws_signature.h"
#include "cloud/service.h"
#include "support/fixture.h"

#include <stdlib.h>

#define BUCKET "https://examplebucket.s3.amazonaws.com"

static void assert_signed(Fixture *fixture, HttpRequest request, const char *ending)
{
    const AwsSigner signer = {{"AKIAIOSFODNN7EXAMPLE", "wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY"},
                              "us-east-1",
                              "s3",
                              INT64_C(1369353600) * 1000000};
    Crypto *crypto = crypto_create(&fixture->arena, &fixture->error);
    assert_non_null(crypto);
    ASSERT_OK(fixture, aws_sign(crypto, &signer, &request, &fixture->arena, &fixture->error));
    assert_string_equal(properties_get(&request.headers, "Authorization"),
                        arena_printf(&fixture->arena, &fixture->error,
                                     "AWS4-HMAC-SHA256 Credential=AKIAIOSFODNN7EXAMPLE/20130524/"
                                     "us-east-1/s3/aws4_request, %s",
                                     ending));
}

static void a_range_is_signed(void **state)
{
    assert_signed(*state, (HttpRequest){"GET", BUCKET "/test.txt", PAIRS({"Range", "bytes=0-9"})},
                  "SignedHeaders=host;range;x-amz-content-sha256;x-amz-date, "
                  "Signature=f0e8bdb87c964420e857bd35b5d6ed310bd44f0170aba48dd91039c6036bdb41");
}

static void a_put_is_signed(void **state)
{
    assert_signed(*state,
                  (HttpRequest){"PUT", BUCKET "/test%24file.text",
                                PAIRS({"Date", "Fri, 24 May 2013 00:00:00 GMT"},
                                      {"x-amz-storage-class", "REDUCED_REDUNDANCY"}),
                                text_of("Welcome to Amazon S3.")},
                  "SignedHeaders=date;host;x-amz-content-sha256;x-amz-date;x-amz-storage-class, "
                  "Signature=98ad721746da40c64f1a55b78f14c238d841ea1380cd77a1b5971af0ece108bd");
}

static void a_listing_is_signed(void **state)
{
    assert_signed(*state, (HttpRequest){"GET", BUCKET "/?max-keys=2&prefix=J"},
                  "SignedHeaders=host;x-amz-content-sha256;x-amz-date, "
                  "Signature=34b48302e7b5fa45bde8084f4b7868a86f0a534bc59db6670ed5711ef69dc6f7");
}

static void an_endpoint_names_its_region(void **state)
{
    static const struct {
        const char *endpoint, *region;
        bool is_usual;
    } cases[] = {
        {"s3.amazonaws.com", "us-east-1", true},
        {"https://s3.eu-west-1.amazonaws.com/", "eu-west-1", true},
        {"s3.cn-north-1.amazonaws.com.cn", "cn-north-1", true},
        {"s3-us-gov-west-1.amazonaws.com", "us-gov-west-1", false},
        {"s3.dualstack.ap-south-2.amazonaws.com", "ap-south-2", false},
        {"bucket.vpce-1a-2b.s3.us-west-2.vpce.amazonaws.com", "us-west-2", false},
        {"s3-accelerate.amazonaws.com", "us-east-1", false},
        {"http://my-own-store:9000", "us-east-1", false},
    };
    Fixture *fixture = *state;
    assert_int_equal(clearenv(), 0);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        fixture->runtime.settings =
            (Properties){&(Property){"fs.s3a.endpoint", cases[i].endpoint}, 1};
        AwsConfiguration configuration;
        ASSERT_OK(fixture, aws_configure(&fixture->runtime, "data", &fixture->arena, &configuration,
                                         &fixture->error));
        assert_string_equal(configuration.region, cases[i].region);
        assert_int_equal(configuration.endpoint == NULL, cases[i].is_usual);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(a_range_is_signed),
        FIXTURE_TEST(a_put_is_signed),
        FIXTURE_TEST(a_listing_is_signed),
        FIXTURE_TEST(an_endpoint_names_its_region),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
