"""Each row of `../shared/design/pitfalls.md`, in order, with the tests that hold it."""

import re
from pathlib import Path

ROWS = {
    "checkpoints": [
        "a_narrow_encoder_needs_no_sizes_and_no_stored_noise "
        "a_faulty_encoder_is_refused_with_its_cause",
        "rosinality_generator pickles_of_both_eras",
        "both_layouts_of_one_generator_draw_the_same",
        "pickles_of_both_eras a_generator_without_noise_draws_as_if_its_strength_were_zero",
        "conditional_nvidia_generator_and_discriminator",
        "a_pickle_cannot_run_code",
    ],
    "metrics": [
        "frechet_is_finite_with_fewer_samples_than_features",
        "frechet_matches_closed_forms",
        "statistics_are_reused_and_refused_if_made_differently",
        "the_bias_of_a_small_sample_shows_in_its_floor",
        "declared_ranges_agree_and_wrong_ones_are_refused",
        "lpips_is_the_reference_packages",
        "grey_equals_its_colour_copy_and_tiny_pictures_are_refused",
        "every_score_is_given_or_said_to_be_missing a_pages_commands_run",
        "a_missing_network_stops_a_run_before_its_first_step "
        "offline_with_an_empty_cache_names_the_file_and_option",
    ],
    "own data": [
        "a_resumed_run_equals_an_unbroken_one",
        "folders_and_zips_give_their_pictures_and_pass_over_the_rest "
        "a_bad_image_is_named_and_the_rest_train",
        "any_side_trains refusals_name_the_cause",
        "transparency_lies_over_white every_way_of_saving_reads_as_the_clean_copy",
        "a_rotation_tag_is_applied_once a_small_tilted_portrait_changes_near_the_face_alone",
    ],
    "training faults": [
        "a_nan_names_its_step_and_term_and_spares_the_checkpoint",
        "a_nan_weight_is_refused_by_name "
        "any_shape_precision_and_degenerate_batch_gives_finite_gradients",
        "trained_networks_change_and_frozen_ones_do_not "
        "the_discriminator_waits_for_the_warm_up_and_then_learns",
        "the_latent_critic_sees_codes_with_the_mean_added",
    ],
    "editing": [
        "a_direction_from_dark_to_bright_brightens_other_images",
        "refining_a_face_leaves_its_edits_as_strong a_zero_edit_is_the_reconstruction",
        "encode_then_decode_equals_edit codes_decode_as_they_did",
    ],
    "latents and sampling": [
        "each_kind_of_codes_gets_its_prior",
        "the_scale_is_measured_kept_on_resume_and_undone",
        "a_collapsed_level_is_reported_before_the_priors_train",
    ],
    "resume": [
        "a_resumed_run_equals_an_unbroken_one "
        "every_family_takes_both_papers_losses_and_resumes_exactly",
        "a_resumed_run_refuses_another_latent_size_or_a_misspelt_key "
        "a_resumed_run_equals_an_unbroken_one",
        "a_job_killed_on_one_of_two_machines_resumes",
    ],
    "install": ["a_large_model_edits_with_no_compiler_or_gpu"],
    "alignment": [
        "encode_aligns_a_photo_for_a_face_model",
        "no_change_pastes_nothing a_small_tilted_portrait_changes_near_the_face_alone",
    ],
}


def test_every_row_has_its_tests(shared):
    kinds = re.findall(r"^\| ([a-z ]+) \|", (shared / "design/pitfalls.md").read_text(), re.M)
    assert kinds == [kind for kind, rows in ROWS.items() for _ in rows]
    source = "".join(path.read_text() for path in Path(__file__).parent.rglob("test_*.py"))
    named = {name for rows in ROWS.values() for row in rows for name in row.split()}
    assert named - set(re.findall(r"def test_(\w+)", source)) == set()
