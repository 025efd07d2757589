# Adds scheduled backups to a folder of this machine: see docs/deployment.md.
x-disk: &disk
  - ${BACKUP_DISK:?}:${BACKUP_DISK:?}

services:
  # What Docker or sudo creates belongs to root, so this gives the folder to the image's user.
  # It makes no parent, since without one the disk is not mounted, and it leaves a folder with files alone.
  # It never fails: the line starts without its backup disk, and `doctor` and the alerts tell of it.
  backup-folder:
    image: python:3.11-slim-bookworm
    network_mode: none
    environment:
      FOLDER: ${ENDGRAIN_BACKUP_FOLDER:?}
    command:
      - sh
      - -c
      - |
        [ -d "$$FOLDER" ] || mkdir "$$FOLDER"
        find "$$FOLDER/" -maxdepth 0 -empty -exec install -d --owner=1000 --mode=700 {} +
        exit 0
    volumes: *disk

  ingest:
    volumes: *disk
    depends_on:
      backup-folder: { condition: service_completed_successfully }
