# Run with `promtool test rules infra/alerts.test.yml`. Each sample is a minute.
rule_files: [alerts.yml]
evaluation_interval: 1m
tests:
  - name: Only the camera whose verdicts stay slow is named
    interval: 1m
    input_series:
      - { series: 'endgrain_verdict_seconds{camera="slow", percentile="90"}', values: 25x30 }
      - { series: 'endgrain_verdict_seconds{camera="calm", percentile="90"}', values: 2x30 }
      - { series: 'endgrain_verdict_seconds{camera="calm", percentile="99"}', values: 40x30 }
      - { series: 'endgrain_verdict_seconds{camera="stopped", percentile="90"}', values: 2x4 60x5 stale }
    alert_rule_test:
      - { alertname: EndgrainVerdictsSlow, eval_time: 9m }
      - alertname: EndgrainVerdictsSlow
        eval_time: 15m
        exp_alerts:
          - exp_labels: { severity: warning, camera: slow, percentile: "90" }
            exp_annotations: { summary: "A tenth of the frames of slow wait over 10 s for a verdict." }

  - name: Of four mills whose last hour is poor, only the one where that is new and goes on is named
    interval: 1m
    input_series:
      - { series: 'endgrain_received_logs{instance="falling", grade="proven"}', values: 90x239 40x60 }
      - { series: 'endgrain_received_logs{instance="falling", grade="none"}', values: 10x239 60x60 }
      - { series: 'endgrain_grade_share{instance="falling", grade="proven"}', values: 0.9x239 0.4x60 }
      - { series: 'endgrain_newest_log_age_seconds{instance="falling"}', values: 2x300 }

      - { series: 'endgrain_received_logs{instance="stopped", grade="proven"}', values: 90x239 40x60 }
      - { series: 'endgrain_received_logs{instance="stopped", grade="none"}', values: 10x239 60x60 }
      - { series: 'endgrain_grade_share{instance="stopped", grade="proven"}', values: 0.9x239 0.4x60 }
      - { series: 'endgrain_newest_log_age_seconds{instance="stopped"}', values: 2x239 0+60x60 }

      - { series: 'endgrain_received_logs{instance="as-ever", grade="attested"}', values: 40x300 }
      - { series: 'endgrain_received_logs{instance="as-ever", grade="none"}', values: 60x300 }
      - { series: 'endgrain_grade_share{instance="as-ever", grade="attested"}', values: 0.4x300 }
      - { series: 'endgrain_newest_log_age_seconds{instance="as-ever"}', values: 2x300 }

      - { series: 'endgrain_received_logs{instance="few-logs", grade="proven"}', values: 9x239 4x60 }
      - { series: 'endgrain_received_logs{instance="few-logs", grade="none"}', values: 1x239 6x60 }
      - { series: 'endgrain_grade_share{instance="few-logs", grade="proven"}', values: 0.9x239 0.4x60 }
      - { series: 'endgrain_newest_log_age_seconds{instance="few-logs"}', values: 2x300 }
    alert_rule_test:
      - { alertname: EndgrainGradesFalling, eval_time: 265m }
      - alertname: EndgrainGradesFalling
        eval_time: 275m
        exp_alerts:
          - exp_labels: { severity: warning, instance: falling }
            exp_annotations: { summary: "Only 40% of the last hour's logs are proven or attested." }
