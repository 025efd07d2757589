"""The console's routers."""

from endgrain.console import (
    admin_pages,
    approval_pages,
    camera_pages,
    capture_app,
    closing_pages,
    correction_pages,
    cut_pages,
    find_pages,
    flag_pages,
    form_keys,
    history_pages,
    import_pages,
    layer_pages,
    leaf_pages,
    line_pages,
    log_pages,
    phone_pages,
    photo_pages,
    pile_pages,
    plot_pages,
    proposal_pages,
    provider_sign_in,
    record_pages,
    report_pages,
    signing_in,
    static_files,
)

ROUTERS = (
    *(signing_in.public, signing_in.signed_in, provider_sign_in.public),
    *(admin_pages.readers, admin_pages.admins),
    *(import_pages.keepers, record_pages.keepers, cut_pages.managers, layer_pages.managers),
    *(photo_pages.keepers, photo_pages.senders),
    *(correction_pages.keepers, correction_pages.receivers, correction_pages.managers),
    *(proposal_pages.readers, proposal_pages.keepers, proposal_pages.receivers),
    *(approval_pages.auditors, approval_pages.managers),
    *(closing_pages.auditors, closing_pages.managers),
    *(camera_pages.readers, camera_pages.managers),
    *(find_pages.readers, flag_pages.readers, flag_pages.managers, form_keys.router, history_pages.readers),
    *(leaf_pages.readers, leaf_pages.senders, leaf_pages.managers, leaf_pages.teachers),
    *(static_files.public, line_pages.displays, capture_app.public, phone_pages.keepers, plot_pages.keepers),
    *(
        router
        for pages in (log_pages, photo_pages, pile_pages, record_pages, report_pages)
        for router in (pages.readers, pages.managers)
    ),
)
