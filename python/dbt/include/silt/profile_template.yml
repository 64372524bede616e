fixed:
  type: silt
prompts:
  warehouse:
    hint: a folder, or the URL of one in an object store
    default: warehouse
  schema:
    hint: the database that the models go to
    default: default
