/* target_replies.c: the first part of an input picks a service and a call, by a byte each. */
#include "fuzz.h"

#include "cloud/service.h"
#include "outside.h"
#include "sandbox.h"

#define AZURE "lake@silt.dfs.core.windows.net"
#define S3_KEYS "SET fs.s3a.access.key = id; SET fs.s3a.secret.key = secret;"
#define S3_PROVIDER "SET fs.s3a.aws.credentials.provider = "

typedef struct {
    ServiceCreate *create;
    const char *scheme, *authority, *settings;
} Setup;

static const Setup setups[] = {
    {s3_service_create, "s3", "lake", S3_KEYS},
    {s3_service_create, "s3", "lake",
     S3_KEYS S3_PROVIDER "AssumedRoleCredentialProvider; SET fs.s3a.assumed.role.arn = role"},
    {s3_service_create, "s3", "lake", S3_PROVIDER "InstanceProfileCredentialsProvider"},
    {azure_service_create, "abfss", AZURE, "SET fs.azure.account.key = c2VjcmV0"},
    {azure_service_create, "abfss", AZURE,
     "SET fs.azure.account.auth.type = OAuth; SET fs.azure.account.oauth.provider.type = "
     "org.apache.hadoop.fs.azurebfs.oauth2.MsiTokenProvider"},
    {gcs_service_create, "gs", "lake", "SET fs.gs.auth.type = UNAUTHENTICATED"},
    {gcs_service_create, "gs", "lake", "SET fs.gs.auth.type = COMPUTE_ENGINE"},
    {web_service_create, "https", "lake.invalid", ""},
};

typedef struct {
    const Setup *setup;
    Store *store;
    const char *folder, *file;
    Arena *arena;
    Error *error;
} Trial;

static Status try_stat(const Trial *trial)
{
    return trial->store->stat(trial->store, trial->file, &(FileInfo){0}, trial->error);
}

static Status try_list(const Trial *trial)
{
    FileList files;
    TRY(trial->store->list(trial->store, trial->folder, (ListOptions){.start_after = "0"},
                           trial->arena, &files, trial->error));
    for (uint32_t i = 0; i < files.count; i++) {
        const Text path = text_of(files.items[i].path);
        REQUIRE(text_starts_with(path, trial->folder));
        REQUIRE(!strstr(path.data, "/../") && !text_ends_with(path, "/.."));
    }
    return STATUS_OK;
}

static Status try_read(const Trial *trial)
{
    return store_read(trial->store, trial->file, trial->arena, &(Text){0}, trial->error);
}

static Status try_put(const Trial *trial)
{
    return store_put(trial->store, trial->file, PUT_IF_ABSENT, text_of("rows"), trial->arena,
                     trial->error);
}

static Status try_remove(const Trial *trial)
{
    return trial->store->remove(trial->store, (const char *[]){trial->file, trial->folder}, 2,
                                trial->error);
}

/* Through a store, that would take megabytes for each input. */
static Status try_parts(const Trial *trial)
{
    Runtime *runtime = trial->store->runtime;
    Arena *arena = trial->arena;
    Error *error = trial->error;
    const Cloud cloud = {runtime, http_create(runtime, arena, error), crypto_create(arena, error)};
    NEED(cloud.http && cloud.crypto);
    const Setup *setup = trial->setup;
    Service *service = setup->create(&cloud, setup->scheme, setup->authority, arena, error);
    NEED(service && service->methods->put_part);
    Put put = {"folder/file", PUT_IF_ABSENT, "mark"};
    const char *receipt;
    if (service->methods->begin_parts)
        TRY(service->methods->begin_parts(service, &put, arena, error));
    TRY(service->methods->put_part(service, &put, 1, text_of("rows"), arena, &receipt, error));
    return service->methods->join_parts(service, &put, &(NameList){&receipt, 1}, arena, error);
}

void fuzz_replies(SiltSession *session, Text input)
{
    static Status (*const calls[])(const Trial *) = {try_stat, try_list,   try_read,
                                                     try_put,  try_remove, try_parts};
    Text name = {0}, choice;
    if (!next_part(&input, &name, &choice) || choice.length < 2) return;
    const Setup *setup = &setups[(uint8_t)choice.data[0] % COUNT_OF(setups)];
    REQUIRE(run(session, "%s", setup->settings) || session->is_canceled);
    Arena arena = {&session->state.memory};
    Trial trial = {setup, session->state.runtime.store, .arena = &arena, .error = &session->error};
    trial.folder =
        arena_printf(&arena, trial.error, "%s://%s/folder", setup->scheme, setup->authority);
    trial.file = arena_printf(&arena, trial.error, "%s/file", trial.folder);
    outside_set_replies(input, name);
    calls[(uint8_t)choice.data[1] % COUNT_OF(calls)](&trial);
    arena_release(&arena);
    outside_set_replies((Text){0}, name);
}
