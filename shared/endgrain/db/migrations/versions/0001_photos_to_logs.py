"""Photos, their jobs and faces, the gallery, findings and decisions."""

from datetime import datetime

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import postgresql

revision = "0001"
down_revision = None

NOTICE_TRIGGERS = """
CREATE FUNCTION notice_decision() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO notices (photo_id) SELECT photo_id FROM faces WHERE id = NEW.face_id;
    RETURN NULL;
END $$;
CREATE TRIGGER notice AFTER INSERT ON decisions FOR EACH ROW EXECUTE FUNCTION notice_decision();

CREATE FUNCTION notice_status() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO notices (photo_id) VALUES (NEW.id);
    RETURN NULL;
END $$;
CREATE TRIGGER notice AFTER INSERT OR UPDATE OF status ON photos FOR EACH ROW
WHEN (NEW.status IN ('done', 'rejected', 'failed') AND NEW.stage <> 'leaf')
EXECUTE FUNCTION notice_status();
"""


def _now(name: str) -> sa.Column[datetime]:
    return sa.Column(name, sa.DateTime(timezone=True), server_default=sa.text("now()"), nullable=False)


def upgrade() -> None:
    op.create_table(
        "batches",
        sa.Column("id", sa.BigInteger(), sa.Identity(), primary_key=True),
        sa.Column("command", sa.Uuid(), nullable=False, index=True),
        _now("begun_at"),
        sa.Column("stored_at", sa.DateTime(timezone=True)),
    )
    op.create_table(
        "calibrations",
        sa.Column("id", sa.BigInteger(), sa.Identity(), nullable=False),
        sa.Column("version", sa.Text(), nullable=False),
        sa.Column("parameters", postgresql.JSONB(), nullable=False),
        _now("saved_at"),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_table(
        "photos",
        sa.Column("id", sa.BigInteger(), sa.Identity(), nullable=False),
        sa.Column("receipt", sa.Uuid(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("stage", sa.Text(), nullable=False),
        *(sa.Column(name, sa.Text(), index=True) for name in ("site", "delivery", "tag", "camera")),
        sa.Column("passage", sa.Text()),
        sa.Column("millimetres_per_pixel", sa.Double()),
        sa.Column("batch_id", sa.BigInteger(), sa.ForeignKey("batches.id"), index=True),
        sa.Column("sha256", sa.Text()),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("reason", sa.Text()),
        sa.Column("duplicate_of", sa.BigInteger()),
        sa.Column("suspect_of", sa.BigInteger()),
        sa.Column("captured_at", sa.DateTime()),
        sa.Column("utc_offset_seconds", sa.Integer()),
        sa.Column("latitude", sa.Double()),
        sa.Column("longitude", sa.Double()),
        sa.Column("version", sa.Text()),
        _now("received_at"),
        sa.Column("finished_at", sa.DateTime(timezone=True), index=True),
        sa.ForeignKeyConstraint(["duplicate_of"], ["photos.id"]),
        sa.ForeignKeyConstraint(["suspect_of"], ["photos.id"]),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("receipt"),
    )
    op.create_index("photos_duplicate_of_idx", "photos", ["duplicate_of"])
    op.create_index("photos_name_idx", "photos", ["name"], postgresql_using="hash")
    op.create_index("photos_sha256_idx", "photos", ["sha256"])
    op.create_index(
        "photos_sighting_idx",
        "photos",
        ["sha256", "stage", "delivery", "site"],
        unique=True,
        postgresql_nulls_not_distinct=True,
        postgresql_where=sa.text("duplicate_of IS NULL AND sha256 IS NOT NULL AND stage <> 'leaf'"),
    )
    op.create_index("photos_status_idx", "photos", ["status"])
    op.create_index("photos_version_idx", "photos", ["version"])
    op.create_table(
        "faces",
        sa.Column("id", sa.BigInteger(), sa.Identity(), nullable=False),
        sa.Column("photo_id", sa.BigInteger(), nullable=False),
        sa.Column("number", sa.Integer()),
        sa.Column("own_log", sa.Text(), nullable=False),
        sa.Column("polygon", postgresql.JSONB(), nullable=False),
        sa.Column("confidence", sa.Double(), nullable=False),
        sa.Column("problems", postgresql.JSONB(), nullable=False),
        sa.Column("patch_sha256", sa.Text()),
        sa.Column("searched_version", sa.Text()),
        sa.Column("best_score", sa.Double()),
        sa.Column("matchable", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(["photo_id"], ["photos.id"]),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("own_log"),
    )
    op.create_index("faces_photo_id_idx", "faces", ["photo_id"])
    op.create_table(
        "jobs",
        sa.Column("photo_id", sa.BigInteger(), nullable=False),
        sa.Column("step", sa.Text(), nullable=False),
        sa.Column("attempts", sa.Integer(), server_default="0", nullable=False),
        sa.Column("error", sa.Text()),
        sa.Column("urgency", sa.Integer(), nullable=False),
        _now("begun_at"),
        _now("queued_at"),
        sa.ForeignKeyConstraint(["photo_id"], ["photos.id"]),
        sa.PrimaryKeyConstraint("photo_id"),
    )
    op.create_index("jobs_step_urgency_queued_at_idx", "jobs", ["step", "urgency", "queued_at"])
    op.create_table(
        "decisions",
        sa.Column("id", sa.BigInteger(), sa.Identity(), nullable=False),
        sa.Column("face_id", sa.BigInteger(), nullable=False),
        sa.Column("log", sa.Text()),
        sa.Column("verdict", sa.Text(), nullable=False),
        sa.Column("score", sa.Double()),
        sa.Column("partner_face_id", sa.BigInteger()),
        sa.Column("reason", sa.Text()),
        _now("decided_at"),
        sa.ForeignKeyConstraint(["face_id"], ["faces.id"]),
        sa.ForeignKeyConstraint(["partner_face_id"], ["faces.id"]),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("decisions_face_id_idx", "decisions", ["face_id"])
    op.create_index("decisions_log_idx", "decisions", ["log"])
    op.create_table(
        "findings",
        sa.Column("id", sa.BigInteger(), sa.Identity(), nullable=False),
        sa.Column("first_face_id", sa.BigInteger(), nullable=False),
        sa.Column("second_face_id", sa.BigInteger(), nullable=False),
        sa.Column("version", sa.Text(), nullable=False),
        sa.Column("verdict", sa.Text(), nullable=False),
        sa.Column("score", sa.Double(), nullable=False),
        sa.Column("basis", sa.Text(), nullable=False),
        sa.Column("relation", sa.Text(), nullable=False),
        sa.Column("measures", postgresql.JSONB(), nullable=False),
        sa.Column("gallery_size", sa.BigInteger(), nullable=False),
        _now("found_at"),
        sa.ForeignKeyConstraint(["first_face_id"], ["faces.id"]),
        sa.ForeignKeyConstraint(["second_face_id"], ["faces.id"]),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("findings_first_face_id_idx", "findings", ["first_face_id"])
    op.create_index("findings_second_face_id_idx", "findings", ["second_face_id"])
    op.create_table(
        "templates",
        sa.Column("version", sa.Text(), nullable=False),
        sa.Column("position", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("face_id", sa.BigInteger(), nullable=False),
        sa.Column("data", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(["face_id"], ["faces.id"]),
        sa.PrimaryKeyConstraint("version", "position"),
        sa.UniqueConstraint("face_id", "version"),
    )
    op.create_table(
        "current_decisions",
        sa.Column("face_id", sa.BigInteger(), nullable=False),
        sa.Column("decision_id", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(["decision_id"], ["decisions.id"]),
        sa.ForeignKeyConstraint(["face_id"], ["faces.id"]),
        sa.PrimaryKeyConstraint("face_id"),
        sa.UniqueConstraint("decision_id"),
    )
    op.create_table(
        "cameras",
        sa.Column("name", sa.Text(), primary_key=True),
        sa.Column("profile", postgresql.JSONB(), nullable=False),
        _now("added_at"),
        sa.Column("last_frame_at", sa.DateTime(timezone=True)),
        sa.Column("problem", sa.Text()),
    )
    op.create_table("sifted_files", sa.Column("receipt", sa.Uuid(), primary_key=True))
    op.create_table(
        "notices",
        sa.Column("id", sa.BigInteger(), sa.Identity(), primary_key=True),
        sa.Column("photo_id", sa.BigInteger(), nullable=False, index=True),
        sa.Column("body", sa.Text()),
        sa.Column("attempts", sa.Integer(), server_default="0", nullable=False),
        sa.Column("error", sa.Text()),
        _now("due_at"),
    )
    op.create_index("notices_due_at_idx", "notices", ["due_at"])
    op.execute(NOTICE_TRIGGERS)
    op.create_table(
        "leaf_models",
        sa.Column("version", sa.Text(), primary_key=True),
        sa.Column("sha256", sa.Text(), nullable=False),
        sa.Column("species", postgresql.JSONB(), nullable=False),
        _now("activated_at"),
    )
    op.create_table(
        "leaves",
        sa.Column("photo_id", sa.BigInteger(), sa.ForeignKey("photos.id"), primary_key=True),
        sa.Column("site", sa.Text(), index=True),
        sa.Column("log", sa.Text(), index=True),
        sa.Column("version", sa.Text(), sa.ForeignKey("leaf_models.version")),
        sa.Column("answer", postgresql.JSONB()),
    )
