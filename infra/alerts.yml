# Prometheus rules for the gauges in docs/operations.md. They expect the scrape job to be named endgrain.
groups:
  - name: endgrain
    rules:
      - alert: EndgrainDown
        expr: up{job="endgrain"} == 0 or absent(up{job="endgrain"})
        for: 2m
        labels: { severity: critical }
        annotations: { summary: "The ingest service is not answering." }
      - alert: EndgrainDatabaseDown
        expr: endgrain_database_up == 0
        for: 2m
        labels: { severity: critical }
        annotations: { summary: "Postgres is not answering." }
      - alert: EndgrainStoreDown
        expr: endgrain_store_up == 0
        for: 2m
        labels: { severity: critical }
        annotations: { summary: "The object store is not answering." }
      - alert: EndgrainQueuesDown
        expr: endgrain_redis_up == 0
        for: 2m
        labels: { severity: critical }
        annotations: { summary: "Redis is not answering, so photos are stored and not matched." }
      - alert: EndgrainDiskFull
        expr: endgrain_disk_room_bytes < 250e6
        labels: { severity: critical }
        annotations: { summary: "The disk is down to its reserve, and new photos are refused." }
      - alert: EndgrainDiskFilling
        expr: predict_linear(endgrain_disk_room_bytes[1d], 7 * 86400) < 0
        for: 6h
        labels: { severity: warning }
        annotations: { summary: "At this rate, the disk is full within a week." }
      - alert: EndgrainWorkStopped
        expr: endgrain_oldest_waiting_seconds > 600 and endgrain_photos_per_minute == 0
        for: 5m
        labels: { severity: critical }
        annotations: { summary: "Photos wait and none finishes. Run endgrain doctor." }
      - alert: EndgrainBacklog
        expr: endgrain_oldest_waiting_seconds > 3600
        for: 15m
        labels: { severity: warning }
        annotations: { summary: "A photo has waited for over an hour." }
      # A camera has this gauge only while it has recent or waiting frames, and `for` outlasts its 5 minutes.
      - alert: EndgrainVerdictsSlow
        expr: endgrain_verdict_seconds{percentile="90"} > 10
        for: 10m
        labels: { severity: warning }
        annotations: { summary: "A tenth of the frames of {{ $labels.camera }} wait over 10 s for a verdict." }
      # The last hour against the last week, while logs are still coming and are enough to judge by.
      - alert: EndgrainGradesFalling
        expr: |
          (
            sum without (grade) (endgrain_grade_share{grade=~"proven|attested"})
            < 0.75
              * sum without (grade) (sum_over_time(endgrain_received_logs{grade=~"proven|attested"}[7d]))
              / sum without (grade) (sum_over_time(endgrain_received_logs[7d]))
          )
          and sum without (grade) (endgrain_received_logs) >= 30
          and endgrain_newest_log_age_seconds < 600
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: "Only {{ $value | humanizePercentage }} of the last hour's logs are proven or attested."
      - alert: EndgrainPhotosFailed
        expr: endgrain_photos{status="failed"} > 0
        for: 15m
        labels: { severity: warning }
        annotations: { summary: "{{ $value }} photos have failed. Run endgrain retry." }
      - alert: EndgrainPhotosOutdated
        expr: endgrain_outdated_photos > 0
        for: 1d
        labels: { severity: warning }
        annotations: { summary: "Old photos cannot link to new ones. Run endgrain reprocess." }
      - alert: EndgrainCamera
        expr: endgrain_camera_silent == 1 or endgrain_camera_problem == 1
        for: 5m
        labels: { severity: warning }
        annotations: { summary: "The camera {{ $labels.camera }} gives no frames." }
      - alert: EndgrainWebhook
        expr: endgrain_webhook_failing == 1
        for: 15m
        labels: { severity: warning }
        annotations: { summary: "The webhook does not take its verdicts." }
      - alert: EndgrainBackupFailed
        expr: endgrain_backup_failed == 1
        for: 1h
        labels: { severity: warning }
        annotations: { summary: "The last backup failed or lacks objects. Run endgrain doctor." }
      - alert: EndgrainBackupOld
        expr: endgrain_backup_age_seconds > 2 * endgrain_backup_interval_seconds
        for: 1h
        labels: { severity: warning }
        annotations: { summary: "There is no recent backup." }
