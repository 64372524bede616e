/* s3_protocol.h: S3's listings and uploads, which Google's XML API has taken over.
 *
 * They are ServiceMethods. A condition is the header by which a put loses to any object there. */
#ifndef SILT_CLOUD_S3_PROTOCOL_H
#define SILT_CLOUD_S3_PROTOCOL_H

#include "cloud/service.h"

/* Service.root, if `bucket` can be the name of one. */
MUST_CHECK const char *s3_bucket_root(const char *scheme, const char *bucket, Arena *arena,
                                      Error *error);

/* How a listing is asked to spell its keys. */
typedef enum { KEYS_PLAIN, KEYS_ESCAPED } KeySpelling;

Status s3_list_page(Service *service, const PageRequest *request, KeySpelling spelling,
                    Arena *arena, Page *out, Error *error);
Status s3_put(Service *service, const Put *put, Property condition, Text content, Arena *arena,
              Error *error);
Status s3_begin_parts(Service *service, Put *put, Arena *arena, Error *error);
Status s3_put_part(Service *service, const Put *put, uint32_t number, Text content, Arena *arena,
                   const char **receipt, Error *error);
Status s3_join_parts(Service *service, const Put *put, const NameList *receipts, Arena *arena,
                     Error *error);
Status s3_abandon_parts(Service *service, const Put *put, Arena *arena, Error *error);

/* Makes the call by which the object appears, under the condition if the put's mode needs it. */
Status s3_publish(Service *service, const Put *put, Property condition, ServiceCall *call,
                  Arena *arena, Error *error);

/* A join that takes long answers 200 at once, and may then report an error in its body. */
bool s3_failed_late(const ServiceCall *call, const HttpReply *reply);

#define S3_CONDITION ((Property){"If-None-Match", "*"})

#endif
